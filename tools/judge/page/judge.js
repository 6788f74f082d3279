const KEYS = { ArrowLeft: "left", 1: "left", ArrowDown: "tie", 2: "tie", ArrowRight: "right", 3: "right" };
const element = (id) => document.getElementById(id);
const choices = document.querySelectorAll("[data-side]");
const criteria = document.querySelectorAll("[data-criterion]");

let sheet = null;
let place = 0;
let saving = false;

async function call(path, options) {
  element("error").textContent = "";
  const response = await fetch(path, options).catch(() => {
    throw new Error("The server does not answer. Start it again, then try again.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

function show() {
  const { questions } = sheet;
  const question = questions[place];
  element("asking").hidden = !question;
  element("done").hidden = Boolean(question);
  element("back").disabled = place === 0;
  element("progress").value = place / questions.length;
  const pairs = questions.length / criteria.length;
  const pair = Math.min(Math.floor(place / criteria.length) + 1, pairs);
  element("place").textContent = `${sheet.judge}: pair ${pair} of ${pairs}`;
  if (!question) return;
  for (const id of ["post", "left", "right"]) element(id).textContent = question[id];
  for (const part of criteria) part.hidden = part.dataset.criterion !== question.criterion;
  for (const choice of choices) choice.setAttribute("aria-pressed", choice.dataset.side === question.side);
}

async function start(event) {
  event.preventDefault();
  try {
    sheet = await (await call(`sheet?${new URLSearchParams({ judge: element("name").value })}`)).json();
  } catch (error) {
    element("error").textContent = error.message;
    return;
  }
  const open = sheet.questions.findIndex((question) => !question.side);
  place = open < 0 ? sheet.questions.length : open;
  element("start").hidden = true;
  element("sheet").hidden = false;
  show();
}

// The page moves on only once the judgement is on disk.
async function choose(side) {
  const question = sheet.questions[place];
  if (saving || !question) return;
  saving = true;
  try {
    const { item, criterion } = question;
    await call("judgement", {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ study: sheet.study, judge: sheet.judge, item, criterion, side }),
    });
    question.side = side;
    place += 1;
    show();
  } catch (error) {
    element("error").textContent = `Not saved. ${error.message}`;
  } finally {
    saving = false;
  }
}

function back() {
  if (saving || place === 0) return;
  place -= 1;
  show();
}

element("start").addEventListener("submit", start);
element("back").addEventListener("click", back);
for (const choice of choices) choice.addEventListener("click", () => choose(choice.dataset.side));
document.addEventListener("keydown", (event) => {
  const known = event.key === "Backspace" || event.key in KEYS;
  if (!sheet || !known || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  if (event.repeat) return; // A held key would judge replies that nobody has read.
  if (event.key === "Backspace") back();
  else choose(KEYS[event.key]);
});
