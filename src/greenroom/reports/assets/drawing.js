// Shows a drawing that the server made, and recolours it. It holds no routing rule and never moves a node.

const PICTURE_STYLES = [
  "fill", "fill-opacity", "stroke", "stroke-width", "stroke-opacity", "stroke-dasharray", "stroke-linecap", "stroke-linejoin", "opacity",
];
const TEXT_STYLES = ["fill", "fill-opacity", "font-size", "font-weight", "text-anchor"];
const LONGEST_SIDE = 16000;
const MOST_PIXELS = 50e6;
const MOST_CHIPS = 5;
const GLYPHS = {
  pass: "M-3.5 0l2.5 2.5 4.5-5",
  warn: "M0-3.5v4M0 3.4v.1",
  block: "M-3-3l6 6M3-3l-6 6",
};

// It moves left rather than cover the `label`.
function pill(kind, x, y, text, label) {
  const width = 12 + 7 * text.length;
  const covers = label && y + 9 > label.y && y - 9 < label.y + label.height && x < label.x + label.width;
  if (covers) x = Math.min(x, label.x - width / 2);
  return `<g class="${kind}" transform="translate(${x} ${y})">
    <rect x="${-width / 2}" y="-9" width="${width}" height="18" rx="9"/><text y="4">${text}</text></g>`;
}

class Drawing {
  draw(holder, markup, colours) {
    holder.innerHTML = this.drawn = markup;
    this.svg = holder.firstElementChild;
    this.parts = new Map([...this.svg.querySelectorAll("[data-id]")].map((part) => [part.dataset.id, part]));
    this.colours = colours;
    this.marked = this.tinted = undefined;
  }

  light(moves) {
    const states = Map.groupBy(moves, ([id]) => id);
    this.svg.classList.toggle("walked", moves.length > 0);
    for (const [id, part] of this.parts) {
      const visits = (states.get(id) ?? []).map(([, state]) => state);
      if (String(visits) === (part.dataset.visits ?? "")) continue;
      part.dataset.visits = visits;
      part.querySelector(".chips")?.remove();
      if (!visits.length) delete part.dataset.state;
      else this.paint(part, visits);
    }
  }

  paint(part, visits) {
    const colour = (state) => `var(--st-${this.colours[state] ?? "green"}-color)`;
    part.dataset.state = visits.at(-1);
    part.style.setProperty("--colour", colour(visits.at(-1)));
    const verdicts = visits.filter((state) => state in GLYPHS);
    const shown = verdicts.slice(-MOST_CHIPS);
    const x = (index) => part.dataset.width - 16 - 17 * (shown.length - 1 - index);
    const chips = shown.map(
      (state, index) => `<g class="chip" style="--colour: ${colour(state)}" transform="translate(${x(index)} -1)">
        <circle r="9"/><path d="${GLYPHS[state]}"/></g>`,
    );
    if (verdicts.length > shown.length) chips.push(`<text x="${x(0) - 12}" y="-3">+${verdicts.length - shown.length}</text>`);
    if (chips.length) part.insertAdjacentHTML("beforeend", `<g class="chips">${chips.join("")}</g>`);
  }

  // Says of each route whether it was never tried, simulated or proven Live, and how often.
  mark(proof) {
    if (JSON.stringify(proof) === this.marked) return;
    this.marked = JSON.stringify(proof);
    this.svg.classList.toggle("proving", Boolean(proof));
    for (const [id, part] of this.parts) {
      const [state, runs] = proof?.[id] ?? [];
      part.querySelector(".runs")?.remove();
      if (!state) delete part.dataset.proof;
      else part.dataset.proof = state;
      part.style.setProperty("--proof", `var(--st-${this.colours[state] ?? "gray"}-color)`);
      if (!runs) continue;
      const line = part.querySelector(".line");
      const { x, y } = line.getPointAtLength(Math.min(line.getTotalLength() / 2, 18));
      part.insertAdjacentHTML("beforeend", pill("runs", x, y, Number(runs).toLocaleString("en"), part.querySelector("rect")?.getBBox()));
    }
  }

  // The more failures at a step, the redder it is.
  tint(failures) {
    if (JSON.stringify(failures) === this.tinted) return;
    this.tinted = JSON.stringify(failures);
    const counts = new Map(Object.entries(failures ?? {}));
    const most = Math.max(...counts.values());
    for (const [id, part] of this.parts) {
      const count = Number(counts.get(id) ?? 0);
      part.querySelector(".failures")?.remove();
      part.classList.toggle("failing", count > 0);
      if (!count) continue;
      part.style.setProperty("--share", count / most);
      part.insertAdjacentHTML("beforeend", pill("failures", 42, -2, `${count.toLocaleString("en")} failed`));
    }
  }

  // The whole drawing with its colours written in, so that it needs no style sheet and no theme.
  picture() {
    const copy = this.svg.cloneNode(true);
    const [originals, copies] = [this.svg, copy].map((svg) => svg.querySelectorAll("rect, path, circle, text"));
    originals.forEach((original, index) => {
      const style = getComputedStyle(original);
      for (const name of original.matches("text") ? TEXT_STYLES : PICTURE_STYLES) {
        copies[index].setAttribute(name, style.getPropertyValue(name).replace("rgba(0, 0, 0, 0)", "none"));
      }
    });
    for (const unseen of copy.querySelectorAll(".ring, .reach")) unseen.remove();
    for (const styled of [copy, ...copy.querySelectorAll("[style]")]) styled.removeAttribute("style");
    const { width, height } = this.svg.viewBox.baseVal;
    const font = `${getComputedStyle(this.svg).fontFamily}, sans-serif`;
    for (const [name, value] of Object.entries({ width, height, "font-family": font })) copy.setAttribute(name, value);
    const paper = getComputedStyle(this.svg.querySelector(".card")).fill;
    copy.insertAdjacentHTML("afterbegin", `<rect width="100%" height="100%" fill="${paper}"/>`);
    return new XMLSerializer().serializeToString(copy);
  }

  async download(name, kind) {
    let file = new Blob([this.picture()], { type: "image/svg+xml" });
    if (kind === "png") {
      const image = Object.assign(new Image(), { src: URL.createObjectURL(file) });
      await image.decode();
      const { width, height } = image;
      const scale = Math.min(2, LONGEST_SIDE / Math.max(width, height), Math.sqrt(MOST_PIXELS / (width * height)));
      const canvas = Object.assign(document.createElement("canvas"), { width: width * scale, height: height * scale });
      canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
      file = await new Promise((resolve) => canvas.toBlob(resolve));
    }
    Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: `${name}.${kind}` }).click();
  }
}
