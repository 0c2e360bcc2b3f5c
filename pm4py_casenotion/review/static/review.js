// The review interface, shared by the local page and the notebook widget.
// Text from the log enters the document only as text nodes and attribute values.

const SVG_TAGS = new Set(["svg", "path", "rect", "text", "title", "g"]);
const ANSWERS = [
  { key: "n", label: "New case", value: true },
  { key: "s", label: "Same case", value: false },
  { key: "u", label: "Unsure", value: null },
];
const MAP = { width: 300, nodeWidth: 150, nodeHeight: 20, rowHeight: 31, maxLabelLength: 23 };

function createElement(tag, attributes = {}, ...children) {
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...children.flat(Infinity).filter((child) => child !== false && child != null));
  return element;
}

const h = createElement;
const formatCount = (count) => count.toLocaleString("en");
const formatPercent = (share) => `${Math.round(100 * share)}%`;

function shortenLabel(label, maxLength) {
  const characters = [...label];
  if (characters.length <= maxLength) return label;
  const half = Math.floor(maxLength / 2);
  return [...characters.slice(0, half), "…", ...characters.slice(1 - half)].join("");
}

function renderProcessMap({ nodes, edges }) {
  const left = (MAP.width - MAP.nodeWidth) / 2;
  const getCenter = (index) => index * MAP.rowHeight + MAP.nodeHeight / 2 + 2;
  const maxCount = Math.max(1, ...edges.map((edge) => edge.count));
  const paths = edges.map(({ source, target, count }) => {
    const [from, to] = [getCenter(source), getCenter(target)];
    const isForward = target > source;
    const x = isForward ? left + MAP.nodeWidth : left;
    const bend = (isForward ? 1 : -1) * (14 + 8 * Math.abs(target - source));
    const shape =
      target === source + 1
        ? `M${MAP.width / 2} ${from}V${to}`
        : `M${x} ${from}C${x + bend} ${from} ${x + bend} ${to} ${x} ${to}`;
    return h(
      "path",
      { d: shape, class: isForward ? "cn-forward" : "cn-backward", "stroke-width": 0.7 + (7 * count) / maxCount },
      h("title", {}, `${nodes[source]} → ${nodes[target]}: ${formatCount(count)}`),
    );
  });
  const boxes = nodes.map((label, index) => {
    const isTerminal = index === 0 || index === nodes.length - 1;
    const y = getCenter(index);
    return h(
      "g",
      { class: isTerminal ? "cn-terminal" : "cn-node" },
      h("title", {}, label),
      h("rect", { x: left, y: y - MAP.nodeHeight / 2, width: MAP.nodeWidth, height: MAP.nodeHeight, rx: isTerminal ? 10 : 3 }),
      h("text", { x: MAP.width / 2, y: y + 4 }, shortenLabel(label, MAP.maxLabelLength)),
    );
  });
  const viewBox = `0 0 ${MAP.width} ${nodes.length * MAP.rowHeight}`;
  return h("svg", { viewBox, role: "img", "aria-label": "Process map" }, paths, boxes);
}

function renderStatistics(state) {
  const renderFigure = (value, label, name) =>
    h("div", { class: "cn-figure" }, h("b", { "data-figure": name }, value), label);
  const renderShares = (title, items) => [
    h("h3", {}, title),
    items.map(({ activity, share }) =>
      h("div", { class: "cn-share" }, h("span", { title: activity }, shortenLabel(activity, 38)), formatPercent(share)),
    ),
  ];
  return [
    h(
      "div",
      { class: "cn-figures" },
      renderFigure(formatCount(state.caseCount), "cases", "cases"),
      renderFigure(formatCount(state.answerCount), "answers", "answers"),
      renderFigure(formatPercent(state.agreement), "estimated agreement", "agreement"),
    ),
    renderShares("Usual starts", state.starts),
    renderShares("Usual ends", state.ends),
    h("h3", {}, "Process map", h("small", {}, " right: onward; left: back")),
    renderProcessMap(state.map),
  ];
}

// renderStep(row) returns the cell that stands above an event, or null for none.
function renderEventTable({ columns, rows }, renderStep) {
  const body = rows.map((row) => {
    const step = row.pause === null ? null : renderStep(row);
    const cells = [row.pause ?? "", row.time, row.activity, ...row.cells];
    return [
      step && h("tr", { class: "cn-step" }, h("td", { colspan: cells.length }, step)),
      h(
        "tr",
        { class: "cn-event" },
        cells.map((text, index) => h("td", { class: ["cn-pause", "cn-time", "cn-activity"][index] ?? "cn-cell", title: text }, text)),
      ),
    ];
  });
  const header = h("tr", {}, ["Pause before", "Time", "Activity", ...columns].map((name) => h("th", {}, name)));
  return h("div", { class: "cn-scroll" }, h("table", {}, h("thead", {}, header), h("tbody", {}, body)));
}

function renderExcerpt(excerpt, candidates) {
  const rows = excerpt.activities.map((activity, index) =>
    h(
      "tr",
      {},
      h("td", { class: "cn-pause" }, excerpt.pauses[index] ?? ""),
      h("td", { class: "cn-activity", title: activity }, activity),
      excerpt.starts.map((starts) => h("td", { class: "cn-lane" }, h("div", { class: starts[index] ? "cn-case-start" : "" }))),
    ),
  );
  const header = ["Pause before", excerpt.user, ...candidates.map((candidate) => candidate.label)];
  return h("table", { class: "cn-excerpt" }, h("thead", {}, h("tr", {}, header.map((text) => h("th", {}, text)))), h("tbody", {}, rows));
}

export function mountReview(parent, sendRequest, keyboardTarget) {
  const [tabBar, message, content, sidebar] = ["nav", "div", "main", "aside"].map((tag) => h(tag));
  message.setAttribute("role", "status");
  const root = h("div", { class: "cn-review", tabindex: 0 }, tabBar, message, h("div", { class: "cn-body" }, content, sidebar));
  parent.append(root);
  const view = { tab: "questions", state: null, candidates: null, timeline: null, excerptIndex: 0, isBusy: false };

  function showMessage(kind, ...children) {
    message.className = kind && `cn-message cn-${kind}`;
    message.replaceChildren(...children);
  }

  // Input during a request is ignored, so that a repeated key cannot answer an unseen question.
  async function runAction(action) {
    if (view.isBusy) return;
    view.isBusy = true;
    root.setAttribute("aria-busy", "true");
    showMessage("");
    try {
      await action();
    } catch (error) {
      showMessage("error", error.message);
    }
    view.isBusy = false;
    root.removeAttribute("aria-busy");
  }

  async function request(content) {
    const reply = await sendRequest(content);
    if (reply.error) throw new Error(reply.error);
    return reply;
  }

  const updateState = (content, tab = view.tab) =>
    runAction(async () => {
      view.state = await request(content);
      if (view.timeline) view.timeline = await request({ action: "timeline", text: view.timeline.user, offset: view.timeline.offset });
      view.tab = tab;
      render();
    });
  const recordAnswer = (position, value) => updateState({ action: "answer", position, is_boundary: value });
  const undoAnswer = () => updateState({ action: "undo" });
  const openTimeline = (selection) =>
    runAction(async () => {
      view.timeline = await request({ action: "timeline", ...selection });
      view.tab = "timeline";
      render();
    });

  function openTab(tab) {
    if (tab === "timeline" && !view.timeline) return openTimeline({ position: view.state.question?.position });
    view.tab = tab;
    render();
  }

  function renderCandidates() {
    const { candidates, excerpts } = view.candidates;
    if (!candidates.length) return h("p", {}, "The log suggests no case notion, so the questions start from a plain timeout.");
    const cards = candidates.map((candidate) =>
      h(
        "div",
        { class: `cn-card${candidate.label === view.state.candidate ? " cn-selected" : ""}` },
        h("b", {}, `${candidate.label} · ${formatPercent(candidate.probability)}`),
        h("span", {}, `${formatCount(candidate.cases)} cases, typically ${candidate.length} events in ${candidate.duration}`),
        h("p", {}, candidate.description),
        h("button", { onclick: () => updateState({ action: "select", text: candidate.label }, "questions") }, `Start from ${candidate.label}`),
      ),
    );
    const showNextExcerpt = () => {
      view.excerptIndex = (view.excerptIndex + 1) % excerpts.length;
      render();
    };
    return [
      h("h2", {}, "Which of these are the cases that you mean?"),
      h("div", { class: "cn-cards" }, cards),
      h(
        "div",
        { class: "cn-actions" },
        h("button", { class: "cn-primary", onclick: () => openTab("questions") }, "Go straight to the questions"),
        h("button", { onclick: showNextExcerpt }, `Next timeline (${view.excerptIndex + 1} of ${excerpts.length})`),
        h("small", {}, "Each bar is one case."),
      ),
      renderExcerpt(excerpts[view.excerptIndex], candidates),
    ];
  }

  function renderQuestion() {
    const { question, isConverged, canUndo } = view.state;
    const undoButton = h("button", { disabled: !canUndo, onclick: undoAnswer }, "Undo ", h("kbd", {}, "z"));
    if (!question) return [h("h2", {}, "Nothing is left to ask."), h("div", { class: "cn-actions" }, undoButton)];
    const renderStep = (row) =>
      row.position === question.position && h("div", { class: "cn-asked" }, `Does a new case begin here, after a pause of ${row.pause}?`);
    return [
      h("h2", {}, `Question ${view.state.answerCount + 1} `, h("small", {}, question.user)),
      isConverged && h("p", { class: "cn-message cn-success" }, "More answers are unlikely to improve the result. You can save now."),
      h(
        "div",
        { class: "cn-actions" },
        ANSWERS.map(({ key, label, value }) =>
          h("button", { class: value === null ? "" : "cn-primary", onclick: () => recordAnswer(question.position, value) }, `${label} `, h("kbd", {}, key)),
        ),
        undoButton,
        h("button", { onclick: () => openTimeline({ position: question.position }) }, "Show in timeline"),
      ),
      renderEventTable(question, renderStep),
    ];
  }

  function renderTimeline() {
    const timeline = view.timeline;
    const { user, offset, pageSize, total } = timeline;
    const listId = `cn-users-${Math.random().toString(36).slice(2)}`;
    const suggestions = h("datalist", { id: listId });
    async function suggestUsers(event) {
      const { users = [] } = await sendRequest({ action: "users", text: event.target.value });
      suggestions.replaceChildren(...users.map((name) => h("option", { value: name })));
    }
    const renderStep = (row) =>
      h(
        "button",
        {
          class: `cn-toggle${row.isStart ? " cn-cut" : ""}${row.isAnswered ? " cn-answered" : ""}`,
          "aria-label": `${row.isStart ? "Remove the" : "Add a"} cut before ${row.activity}`,
          onclick: () => recordAnswer(row.position, !row.isStart),
        },
        row.isStart ? `new case${row.isAnswered ? " (your answer)" : ""}` : "",
      );
    const renderPageButton = (label, isEnabled, selection) =>
      h("button", { disabled: !isEnabled, onclick: () => openTimeline(selection) }, label);
    return [
      h(
        "div",
        { class: "cn-actions" },
        h("input", { "aria-label": "User", value: user, list: listId, oninput: suggestUsers, onchange: (event) => openTimeline({ text: event.target.value }) }),
        suggestions,
        renderPageButton("Previous user", total && timeline.previousUser !== user, { text: timeline.previousUser }),
        renderPageButton("Next user", total && timeline.nextUser !== user, { text: timeline.nextUser }),
        renderPageButton("Earlier", offset > 0, { text: user, offset: offset - pageSize }),
        renderPageButton("Later", offset + pageSize < total, { text: user, offset: offset + pageSize }),
        h("button", { disabled: !view.state.canUndo, onclick: undoAnswer }, "Undo"),
      ),
      total
        ? h("p", {}, `Events ${formatCount(offset + 1)} to ${formatCount(offset + timeline.rows.length)} of ${formatCount(total)}. Click between two events to add or remove a cut.`)
        : h("p", {}, "The log has no such user."),
      renderEventTable(timeline, renderStep),
    ];
  }

  const saveResult = (kind, text, overwrite = false) =>
    runAction(async () => {
      const { savedPath, existingPath } = await request({ action: "save", kind, text, overwrite });
      if (savedPath) return showMessage("success", `Saved ${savedPath}`);
      showMessage("error", `${existingPath} exists. `, h("button", { onclick: () => saveResult(kind, text, true) }, "Replace it"));
    });

  function renderSave() {
    const renderForm = (kind, title, hint) => {
      const input = h("input", { "aria-label": `File name of the ${kind}`, value: view.state.fileNames[kind], size: 36 });
      const button = h("button", { class: "cn-primary", onclick: () => saveResult(kind, input.value) }, `Save the ${kind}`);
      return [h("h2", {}, title), h("p", {}, hint), h("div", { class: "cn-actions" }, input, button)];
    };
    return [
      renderForm("log", "The log with its cases", "End the name in .xes, .csv or .parquet."),
      renderForm("model", "The model", "It cuts later logs in the same way."),
    ];
  }

  const TABS = {
    candidates: ["Case notions", renderCandidates],
    questions: ["Questions", renderQuestion],
    timeline: ["Timeline", renderTimeline],
    save: ["Save", renderSave],
  };

  function render() {
    const hadFocus = root.contains(document.activeElement);
    const { answersPath } = view.state;
    tabBar.replaceChildren(
      ...Object.entries(TABS).map(([tab, [label]]) => h("button", { "aria-current": tab === view.tab && "page", onclick: () => openTab(tab) }, label)),
      h("small", {}, answersPath ? `Answers are saved in ${answersPath}` : "Answers are kept in memory. Pass answers=FILE to save them."),
    );
    content.replaceChildren(h("div", {}, TABS[view.tab][1]()));
    sidebar.replaceChildren(h("div", {}, renderStatistics(view.state)));
    if (hadFocus) root.focus({ preventScroll: true });
  }

  (keyboardTarget ?? root).addEventListener("keydown", (event) => {
    const hasModifier = event.ctrlKey || event.metaKey || event.altKey || event.repeat;
    if (hasModifier || event.target.tagName === "INPUT" || view.tab !== "questions" || !view.state) return;
    const key = event.key.toLowerCase();
    const answer = ANSWERS.find((candidate) => candidate.key === key);
    if (answer && view.state.question) recordAnswer(view.state.question.position, answer.value);
    else if (key === "z" && view.state.canUndo) undoAnswer();
    else return;
    event.preventDefault();
    event.stopPropagation();
  });
  // JupyterLab would otherwise take these keys as cell commands.
  root.setAttribute("data-lm-suppress-shortcuts", "true");

  runAction(async () => {
    view.state = await request({ action: "state" });
    view.candidates = await request({ action: "candidates" });
    const isNew = !view.state.canUndo && view.state.candidate === null;
    view.tab = isNew && view.candidates.candidates.length > 1 ? "candidates" : "questions";
    render();
  });
}

// The entry point of the notebook widget, which sends its requests as widget messages.
export default {
  render({ model, el }) {
    const pending = new Map();
    model.on("msg:custom", ({ id, reply }) => {
      pending.get(id)?.(reply);
      pending.delete(id);
    });
    mountReview(el, (request) =>
      new Promise((resolve) => {
        const id = Math.random().toString(36).slice(2);
        pending.set(id, resolve);
        model.send({ id, request });
      }),
    );
  },
};
