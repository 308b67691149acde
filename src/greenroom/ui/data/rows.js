// Tells the page how many rows of a table, beginning here, the window has room for.

class Rows {
  constructor(root) {
    this.mark = root.querySelector("div");
  }

  // Measured once, since the rerun that it asks for could overtake one that a click began.
  update({ data, setStateValue }) {
    const first = !this.data;
    Object.assign(this, { data, keep: setStateValue });
    if (first) this.fill();
  }

  fill() {
    const top = this.mark.getBoundingClientRect().top + (document.querySelector(".stMain")?.scrollTop ?? 0);
    const rows = Math.max(this.data.least, Math.floor((window.innerHeight - top - this.data.leaving) / this.data.each));
    if (rows !== this.data.rows) this.keep("rows", rows);
  }
}
