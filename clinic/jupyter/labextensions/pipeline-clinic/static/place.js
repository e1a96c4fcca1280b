// Take the learner to their place: at the start, the cell that was run last; after a click on a
// link to a cell, that cell. JupyterLab follows such a link before there is anything to scroll.
// This imports nothing, so it needs no bundler: its last statement is all that Lab asks of one.
(() => {
  function runLast(cells) {
    const counts = cells.map((cell) => cell.model.executionCount ?? 0);
    return counts.some(Boolean) ? counts.lastIndexOf(Math.max(...counts)) : -1;
  }

  async function goTo(panel, find) {
    await Promise.all([panel.context.ready, panel.revealed]);
    const notebook = panel.content;
    const index = find(notebook.widgets);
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
    let wanted = { file: treePath, find: runLast };

    function remember({ target }) {
      const link = target.closest?.("a")?.getAttribute("href") ?? "";
      const [, file, id] = link.match(/(\w+\.ipynb).*#cell-id=([\w-]+)$/) ?? [];
      if (id) wanted = { file, find: (cells) => cells.findIndex((cell) => cell.model.id === id) };
    }

    window.addEventListener("click", remember, { capture: true });
    shell.currentChanged.connect((_, { newValue: panel }) => {
      if (!wanted?.file || !panel?.sessionContext || !panel.context?.path.endsWith(wanted.file)) return;
      goTo(panel, wanted.find);
      wanted = null;
    });
  }

  const module = { __esModule: true, default: { id: "pipeline-clinic:place", autoStart: true, activate } };
  (window._JUPYTERLAB ??= {})["pipeline-clinic"] = { init() {}, get: async () => () => module };
})();
