/** Keep `state.theme` and `state.printing` true, since a canvas cannot follow CSS by itself. */
export function followTheme(host, report, store) {
  const prefersDark = matchMedia("(prefers-color-scheme: dark)");
  const isGuest = report.classList.contains("guest");

  const update = (printing = store.state.printing) => {
    // Notebooks and sites have themes of their own, and all that they share is the text's colour.
    const isDark = isGuest ? rgbOf(getComputedStyle(host).color)[1] > 140 : prefersDark.matches;
    report.dataset.theme = isDark && !printing ? "dark" : "light";
    report.classList.toggle("paper", printing);
    store.set({ theme: report.dataset.theme, printing });
  };
  prefersDark.addEventListener("change", () => update());
  addEventListener("beforeprint", () => update(true));
  addEventListener("afterprint", () => update(false));
  const observer = new MutationObserver(() => update());
  for (const node of [document.documentElement, document.body]) {
    observer.observe(node, { attributes: true });
  }
  update();
}

const resolved = new Map(); // since asking makes the browser work out every style anew

/** Red, green and blue of any CSS colour, as it resolves inside `element` under this theme. */
export function resolveColour(element, theme, colour) {
  const key = `${theme} ${colour}`;
  if (!resolved.has(key)) {
    element.style.color = colour;
    resolved.set(key, rgbOf(getComputedStyle(element).color));
  }
  return resolved.get(key);
}

const swatchContext = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });

function rgbOf(colour) {
  swatchContext.fillStyle = colour;
  swatchContext.fillRect(0, 0, 1, 1);
  return [...swatchContext.getImageData(0, 0, 1, 1).data.slice(0, 3)];
}
