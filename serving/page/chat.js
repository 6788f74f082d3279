// The page is a plain client of the REST routes. Text enters it only as text nodes.
const $ = (id) => document.getElementById(id);
const TURN_SEPARATOR = "\x1e";
const hint = $("hint");
let card;
let conversation = [];
let temperatureChosen = false;

function element(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className, dir: "auto" });
  node.append(...children);
  return node;
}

async function call(path, body) {
  const options = body && { method: "POST", body: JSON.stringify(body) };
  const response = await fetch(path, options).catch(() => {
    throw new Error("The server does not answer. Is it still running?");
  });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

async function predict(signature, row) {
  const path = `v1/models/${encodeURIComponent($("model").value)}:predict`;
  return (await call(path, { signature_name: signature, instances: [row] })).predictions[0];
}

// Runs before every reply, because the server may have moved to another version.
async function describe(firstWord) {
  const answer = await predict("describe", { first_word: firstWord });
  if (answer.card !== card?.json) {
    card = { ...JSON.parse(answer.card), json: answer.card };
    showCard();
  }
  if (!answer.known) {
    throw new Error(`A reply cannot start with “${firstWord}”: give one word that the model knows.`);
  }
}

function showCard() {
  $("about").textContent = `${card.name} model`;
  hint.textContent = card.history_turns
    ? `Say something. The model reads the last ${card.history_turns + 1} turns of the conversation.`
    : "Say something. The model answers each post on its own.";
  const topics = card.topics.map((words, number) => new Option(`${number}: ${words}`, number));
  $("topic").replaceChildren(new Option("The model picks", -1), ...topics);
  $("topic-field").hidden = !topics.length;
  $("facts-field").hidden = !card.knowledge;
  showTemperature();
}

function showTemperature() {
  if (!temperatureChosen) $("temperature").value = card.temperature;
  $("temperature-value").value = temperatureChosen ? $("temperature").value : "model’s own";
}

function generate(post, steering) {
  const free = { temperature: card.temperature, seed: 0, max_words: 0, topic: -1, first_word: "" };
  return predict("generate", { post, ...free, ...steering });
}

async function explain(post) {
  if (card.explains) return predict("explain", { post });
  // An older export names facts only in `generate`, which may arrive at another reply.
  const [answer, draft] = await Promise.all([predict("serving_default", { post }), generate(post)]);
  return draft.reply === answer.reply ? draft : answer;
}

// An older export has no `history_turns`, and would take several turns for one.
function postOf(turns) {
  const read = turns.slice(-1 - (card.history_turns ?? 0));
  return read.map((turn) => turn.replaceAll(TURN_SEPARATOR, " ")).join(TURN_SEPARATOR);
}

async function reply(post, firstWord) {
  const topic = Number($("topic").value);
  const facts = card.knowledge && $("facts").checked;
  if (!temperatureChosen && topic < 0 && !firstWord) {
    return facts ? explain(post) : predict("serving_default", { post });
  }
  const answer = await generate(post, {
    temperature: temperatureChosen ? Number($("temperature").value) : card.temperature,
    seed: Math.floor(Math.random() * 2 ** 31),
    topic,
    first_word: firstWord,
  });
  return facts ? answer : { ...answer, triples: "" };
}

function showTurn(post, answer, suggestions) {
  const parts = [element("p", "post", post)];
  if (answer.reply) parts.push(element("p", "reply", answer.reply));
  if (answer.confidence !== undefined) {
    const label = answer.declined ? "Declined, confidence" : "Confidence";
    parts.push(element("p", "confidence", `${label} ${answer.confidence.toFixed(2)}`));
  }
  if (answer.topic >= 0) {
    parts.push(element("p", "note", `Topic ${answer.topic}: ${card.topics[answer.topic]}`));
  }
  for (const triple of answer.triples ? answer.triples.split("; ") : []) {
    parts.push(element("p", "fact", `Fact: ${triple}`));
  }
  const chips = suggestions.filter(Boolean).map((text) => element("span", "suggestion", text));
  if (chips.length) parts.push(element("div", "suggestions", "Suggestions:", ...chips));
  hint.remove();
  $("turns").append(...parts);
  $("turns").scrollTop = $("turns").scrollHeight;
}

async function send() {
  const typed = $("post").value;
  const turn = typed.trim();
  if (!turn) return;
  const earlier = conversation;
  const firstWord = $("first-word").value.trim();
  await describe(firstWord);
  const post = postOf([...earlier, turn]);
  const [answer, suggestions] = await Promise.all([reply(post, firstWord), predict("suggest", { post })]);
  if (earlier !== conversation) return; // A new one was started meanwhile.
  // A post without a reply is left out too, so that the speakers still alternate.
  if (answer.reply && !answer.declined) conversation.push(turn, answer.reply);
  showTurn(turn, answer, suggestions);
  // The post stays in its box until it is answered, so that an error loses nothing.
  if ($("post").value === typed) $("post").value = "";
  $("post").focus();
}

async function attempt(action) {
  $("send").disabled = true;
  $("error").hidden = true;
  try {
    await action();
  } catch (error) {
    $("error").textContent = error.message;
    $("error").hidden = false;
  }
  $("send").disabled = false;
}

$("form").addEventListener("submit", (event) => {
  event.preventDefault();
  attempt(send);
});
$("temperature").addEventListener("input", () => {
  temperatureChosen = true;
  showTemperature();
});
$("model").addEventListener("change", () => attempt(() => describe("")));
$("new").addEventListener("click", () => {
  conversation = [];
  $("turns").replaceChildren(hint);
  $("error").hidden = true;
  $("post").focus();
});
$("reset").addEventListener("click", () => {
  temperatureChosen = false;
  $("first-word").value = "";
  if (card) showCard();
});
attempt(async () => {
  const names = Object.keys((await call("healthz")).models);
  $("model").append(...names.map((name) => new Option(name, name)));
  $("model-field").hidden = names.length < 2;
  await describe("");
});
