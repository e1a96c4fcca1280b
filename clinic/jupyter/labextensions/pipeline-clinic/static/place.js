// What the course adds to JupyterLab: it takes the learner to their place, and says when a widget
// has lost its kernel. This imports nothing, so it needs no bundler: its last statement is all that
// Lab asks of one.
(() => {
  const LAST_RUN = "clinic_last_run"; // in a notebook's metadata: the id of a cell
  const STILL = "<Interactive figure>"; // the text that `plotting.show_widget` stores
  const WIDGET = "application/vnd.jupyter.widget-view+json";

  const withId = (id) => (notebook) => notebook.widgets.findIndex((cell) => cell.model.id === id);

  /** The cell that was run last. Counts start again with each kernel, so they are only a guess. */
  function lastRun(notebook) {
    const recorded = withId(notebook.model.getMetadata(LAST_RUN))(notebook);
    const counts = notebook.widgets.map((cell) => cell.model.executionCount ?? 0);
    return recorded >= 0 ? recorded : counts.lastIndexOf(Math.max(1, ...counts));
  }

  function recordRuns({ model }) {
    function record(cell, { name, newValue }) {
      if (name === "executionCount" && newValue) model.setMetadata(LAST_RUN, cell.id);
    }
    const watchCells = () => [...model.cells].forEach((cell) => cell.stateChanged.connect(record));
    model.cells.changed.connect(watchCells);
    watchCells();
  }

  /** Write under each interactive figure that it is not live. Running its cell removes the note. */
  function markFigures(notebook) {
    for (const { outputArea } of notebook.widgets) {
      outputArea?.widgets.forEach(({ node }, i) => {
        const data = outputArea.model.get(i)?.data ?? {};
        if (data["text/plain"] !== STILL || node.querySelector(".clinic-note")) return;
        const note = Object.assign(document.createElement("p"), { className: "clinic-note" });
        note.textContent = data[WIDGET]
          ? "The kernel has stopped, so these controls no longer reach it. Run this cell again."
          : "This is a still picture. Run this cell again to get its controls.";
        note.style.cssText = "margin: 4px 0; font: italic 1em var(--jp-content-font-family)";
        node.querySelector(".jp-OutputArea-output")?.prepend(note);
      });
    }
  }

  async function watch(panel) {
    await panel.context.ready;
    const mark = () => markFigures(panel.content);
    recordRuns(panel);
    mark(); // The server has taken the widgets out of the saved notebook.
    panel.sessionContext.kernelChanged.connect((_, { oldValue }) => oldValue && mark());
    panel.sessionContext.statusChanged.connect((_, status) => /restarting|dead/.test(status) && mark());
  }

  /** JupyterLab follows a link to a cell before there is anything to scroll, so do it here. */
  async function goTo(panel, find) {
    await Promise.all([panel.context.ready, panel.revealed]);
    const notebook = panel.content;
    const index = find(notebook);
    if (index < 0) return;
    notebook.activeCellIndex = index;
    notebook.deselectAll();
    // The cells above are laid out one by one, and push this one down as they come.
    let turns = 25;
    const follow = setInterval(() => {
      const node = notebook.activeCell?.node;
      node?.scrollIntoView();
      if (!node || (node.isConnected && !turns--)) stop();
    }, 200);
    const stop = () => clearInterval(follow);
    notebook.activeCellChanged.connect(stop);
    for (const event of ["wheel", "pointerdown", "keydown"]) {
      window.addEventListener(event, stop, { once: true, capture: true });
    }
  }

  function activate({ shell }) {
    const { treePath } = JSON.parse(document.getElementById("jupyter-config-data").textContent);
    let wanted = { file: treePath, find: lastRun };
    const watched = new WeakSet();

    function remember({ target }) {
      const link = target.closest?.("a")?.getAttribute("href") ?? "";
      const [, file, id] = link.match(/([^/]+\.ipynb).*#cell-id=([\w-]+)$/) ?? [];
      if (id) wanted = { file: decodeURIComponent(file), find: withId(id) };
    }

    window.addEventListener("click", remember, { capture: true });
    shell.currentChanged.connect((_, { newValue: panel }) => {
      if (!panel?.sessionContext || !panel.context?.path.endsWith(".ipynb")) return;
      if (!watched.has(panel)) watch(panel);
      watched.add(panel);
      if (!wanted?.file || !panel.context.path.endsWith(wanted.file)) return;
      goTo(panel, wanted.find);
      wanted = null;
    });
  }

  const module = { __esModule: true, default: { id: "pipeline-clinic:place", autoStart: true, activate } };
  (window._JUPYTERLAB ??= {})["pipeline-clinic"] = { init() {}, get: async () => () => module };
})();
