// A browser will not download one file from another on disk, so each link also holds its notebook.
document.addEventListener("click", ({ target }) => {
  if (location.protocol === "file:" && target.matches("a.learner-copy")) {
    target.href = `data:application/x-ipynb+json;base64,${target.dataset.notebook}`;
  }
});
