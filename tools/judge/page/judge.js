// Runs both pages. Each answer is a button with its value as JSON, and with its keys.
const READING_MS = 350; // An answer that comes sooner is the tail of the one before.
const SLOW_MS = 1000;
const TIMEOUT_MS = 10000;
const element = (id) => document.getElementById(id);
const choices = [...document.querySelectorAll("[data-answer]")];
const criteria = document.querySelectorAll("[data-criterion]");
const answerOf = (choice) => JSON.parse(choice.dataset.answer);

let sheet = null;
let place = 0;
let saving = false;
let ready = false;
let readingTimer = 0;

function setReady(value) {
  ready = value;
  for (const choice of choices) choice.setAttribute("aria-disabled", !value);
}

async function call(path, options) {
  element("error").textContent = "";
  const slow = setTimeout(() => (element("error").textContent = "Waiting for the server…"), SLOW_MS);
  const response = await fetch(path, { ...options, signal: AbortSignal.timeout(TIMEOUT_MS) })
    .catch(() => {
      throw new Error("The server does not answer. Start it again, then try again.");
    })
    .finally(() => clearTimeout(slow));
  if (!response.ok) throw new Error(await response.text());
  element("error").textContent = "";
  return response;
}

function showTexts(texts) {
  for (const [id, text] of Object.entries(texts)) element(id).textContent = text.trim() || "(no reply)";
}

function turnElement([speaker, text]) {
  const [turn, who, words] = ["li", "span", "span"].map((tag) => document.createElement(tag));
  turn.className = `turn speaker-${speaker}`;
  who.textContent = speaker;
  words.textContent = text;
  words.dir = "auto";
  turn.append(who, words);
  return turn;
}

// The last turn and the start of the reply are what a label is about.
function showTurns(turns) {
  element("turns").replaceChildren(...turns.map(turnElement));
  scrollTo(0, document.body.scrollHeight);
  const hiddenBy = -element("turns").lastChild.getBoundingClientRect().top;
  if (hiddenBy > 0) scrollBy(0, -hiddenBy);
}

function showHistory(turns) {
  const history = element("history");
  history.hidden = !turns.length;
  history.replaceChildren(...turns.map(turnElement));
  history.scrollTop = history.scrollHeight;
}

function show() {
  const { questions } = sheet;
  const question = questions[place];
  const each = criteria.length || 1;
  const count = questions.length / each;
  element("asking").hidden = !question;
  element("done").hidden = Boolean(question);
  element("back").disabled = place === 0;
  element("progress").value = place / questions.length;
  element("place").textContent = `${sheet.judge}: ${sheet.unit} ${Math.min(Math.floor(place / each) + 1, count)} of ${count}`;
  // A button that kept the focus would answer again on Space or Enter.
  element("sheet").focus({ preventScroll: true });
  setReady(false);
  clearTimeout(readingTimer);
  if (!question) return;
  readingTimer = setTimeout(setReady, READING_MS, true);
  showTexts(question.texts);
  for (const part of criteria) part.hidden = part.dataset.criterion !== question.criterion;
  for (const choice of choices) choice.setAttribute("aria-pressed", answerOf(choice) === question.answer);
  if (question.turns) showTurns(question.turns);
  if (question.history) showHistory(question.history);
}

async function start(event) {
  event.preventDefault();
  try {
    sheet = await (await call(`sheet?${new URLSearchParams({ judge: element("name").value })}`)).json();
  } catch (error) {
    element("error").textContent = error.message;
    return;
  }
  const open = sheet.questions.findIndex((question) => question.answer === null);
  place = open < 0 ? sheet.questions.length : open;
  element("start").hidden = true;
  element("sheet").hidden = false;
  showTexts(sheet.texts);
  show();
}

// The page moves on only once the answer is on disk.
async function choose(answer) {
  const question = sheet.questions[place];
  if (saving || !ready) return;
  saving = true;
  try {
    const { item, criterion } = question;
    await call("judgement", {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ study: sheet.study, judge: sheet.judge, item, criterion, answer }),
    });
    question.answer = answer;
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
for (const choice of choices) {
  // `detail` counts the clicks of a double click.
  choice.addEventListener("click", (event) => event.detail < 2 && choose(answerOf(choice)));
  // The second click would take the focus back, and Space would then answer again.
  choice.addEventListener("mousedown", (event) => event.preventDefault());
}
document.addEventListener("keydown", (event) => {
  const choice = choices.find(({ dataset }) => dataset.keys.split(" ").includes(event.key));
  const known = choice || event.key === "Backspace";
  const scrolls = event.key === "ArrowDown" && (event.target.id === "history" || document.documentElement.scrollHeight > innerHeight);
  if (!sheet || !known || scrolls || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  if (event.repeat) return; // A held key would judge replies that nobody has read.
  if (choice) choose(answerOf(choice));
  else back();
});
