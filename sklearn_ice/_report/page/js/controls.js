// How each kind of finding is best seen.
const FINDING_VIEWS = {
  protected: { centring: "none" },
  extrapolation: { fade: true },
};
const PLAIN_VIEW = { centring: "start", colour: "none", fade: false };

/** Tie each named control to the part of the state that has its name. */
export function bindControls(explorer, store) {
  for (const control of explorer.querySelectorAll("[name]")) {
    const property = control.type === "checkbox" ? "checked" : "value";
    const read = "number" in control.dataset ? Number : (value) => value;
    control.addEventListener("input", () => store.set({ [control.name]: read(control[property]) }));
    store.watch([control.name], () => {
      control[property] = store.state[control.name];
    });
  }
  explorer.addEventListener("keydown", ({ key }) => {
    if (key === "Escape") store.set({ selection: null, pinned: null });
  });
}

/** Let each finding lead to its panel, with its rows selected. */
export function bindFindings(findings, store, reveal) {
  for (const link of findings.querySelectorAll("[data-finding]")) {
    const { check, rows, total, ...view } = store.data.findings[link.dataset.finding];
    const headline = link.parentElement.querySelector(".headline").textContent.trim();
    link.hidden = false;
    link.addEventListener("click", () => {
      store.set({ ...PLAIN_VIEW, ...FINDING_VIEWS[check], ...view });
      store.select(rows, headline, total);
      reveal();
    });
  }
}
