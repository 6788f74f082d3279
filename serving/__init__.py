"""Using an export: chat, a client and a server. This package sees only the SavedModel."""
