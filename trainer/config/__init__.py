"""Every setting: its schema, how it is changed, and how a job's are settled."""
