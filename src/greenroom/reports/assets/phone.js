// Draws a conversation in a channel's style. Text only ever goes in through textContent or an attribute.

const ASIDES = { situation: "Situation", outreach: "Outreach" };
const PLACEHOLDERS = { web: "Write a message", sms: "Text message", whatsapp: "Message", rcs: "RCS message", apple: "Message" };
const BUTTON_ROW = 44;
const PATIENCE_MS = 20000;

const timeOf = (moment) => new Date(moment).toLocaleTimeString([], { hour: "2-digit", minute: "2-digit", hourCycle: "h23" });

function element(tag, className, text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

class Phone {
  constructor(root) {
    this.part = (selector) => root.querySelector(selector);
    this.thread = this.part(".thread");
    this.field = this.part("textarea");
    this.password = this.part("input");
    this.part("form").onsubmit = (event) => {
      event.preventDefault();
      const typedIn = this.data.secret ? this.password : this.field;
      if (this.send(typedIn.value)) typedIn.value = "";
    };
    this.field.onkeydown = (event) => {
      if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      this.part("form").requestSubmit();
    };
    this.part(".openers").onclick = ({ target }) => target.matches("button") && this.send(target.textContent);
    this.thread.onclick = this.thread.onkeydown = (event) => {
      const turn = event.target.closest('.bubble[role="button"]')?.dataset.turn;
      if (!turn || ![undefined, "Enter", " "].includes(event.key)) return;
      event.preventDefault();
      this.tell("clicked", Number(turn));
    };
  }

  send(text) {
    if (!text.trim() || this.busy) return false;
    const key = [...crypto.getRandomValues(new Uint32Array(4))].join("-");
    this.sending = { key, text: this.data.secret ? "••••••" : text };
    this.tell("sent", { text, key, card: this.data.secret });
    const unsent = { key, text: this.data.secret ? "" : text };
    setTimeout(() => this.takeBack(unsent), PATIENCE_MS);
    this.showProgress();
    this.thread.scrollTop = this.thread.scrollHeight;
    return true;
  }

  // A message that was refused, or that never reached the server, returns to the field.
  takeBack({ key, text }) {
    if (key !== this.sending?.key) return;
    this.field.value ||= text;
    this.sending = null;
    this.showProgress();
  }

  get busy() {
    return Boolean(this.data.typing || this.sending);
  }

  update({ data, setTriggerValue, setStateValue }) {
    const atEnd = this.thread.scrollHeight - this.thread.scrollTop - this.thread.clientHeight < 40;
    const before = this.data ?? {};
    const changed = (...names) => names.some((name) => JSON.stringify(data[name]) !== JSON.stringify(before[name]));
    this.data = data;
    this.tell = setTriggerValue;
    this.keep = setStateValue;

    this.fill();
    this.part(".phone").dataset.look = data.look;
    this.part(".clock").textContent = timeOf(Date.now());
    this.part(".avatar").textContent = [...data.title][0].toUpperCase();
    this.part(".title").textContent = data.title;
    this.part(".subtitle").textContent = data.channel;

    if (changed("earlier", "messages", "clickable", "inspected")) this.showMessages();
    if (changed("openers")) this.part(".openers").replaceChildren(...data.openers.map((text) => element("button", "", text)));
    if (changed("messages", "typing", "secret")) this.sending = null;
    if (data.unsent) this.takeBack(data.unsent);
    this.showFields(changed("secret"));
    this.showProgress();

    const inspected = !changed("messages") || !before.messages ? changed("inspected") && this.part(".inspected") : null;
    if (inspected) this.reveal(inspected);
    else if (atEnd || changed("earlier", "messages")) this.thread.scrollTop = this.thread.scrollHeight;
  }

  fill() {
    const [phone, data] = [this.part(".phone"), this.data];
    const top = phone.getBoundingClientRect().top + (document.querySelector(".stMain")?.scrollTop ?? 0);
    const height = data.height ?? Math.max(420, Math.min(900, Math.floor(window.innerHeight - top) - 16 - BUTTON_ROW));
    phone.style.height = `${height}px`;
    if (!data.height && height !== data.room && height !== this.told) this.keep("room", (this.told = height));
  }

  showMessages() {
    const { earlier, messages } = this.data;
    const divider = (said, text) => (said.length ? [element("div", "divider", text)] : []);
    const began = new Date(messages[0]?.at ?? 0);
    const day = began.toDateString() === new Date().toDateString() ? "Today" : began.toLocaleDateString([], { dateStyle: "medium" });
    const bubbles = () => [...this.part(".messages").querySelectorAll(".bubble")];
    const focused = bubbles().findIndex((bubble) => bubble.matches(":focus"));
    this.part(".messages").replaceChildren(
      ...divider(earlier, "Earlier"),
      ...earlier.map((message) => this.row(message)),
      ...divider(messages, `${day} ${timeOf(began)}`),
      ...messages.map((message) => this.row(message)),
    );
    bubbles()[focused]?.focus({ preventScroll: true });
  }

  row({ role, text, turn, at, note }) {
    const row = element("div", `row ${role}`);
    const bubble = row.appendChild(element("div", "bubble", text));
    bubble.dir = "auto";
    row.classList.toggle("aside", role in ASIDES);
    row.classList.toggle("inspected", turn === this.data.inspected);
    if (role in ASIDES) bubble.dataset.label = ASIDES[role];
    else if (at) bubble.dataset.time = timeOf(at);
    if (turn && this.data.clickable) {
      Object.assign(bubble, { role: "button", tabIndex: 0, title: `Inspect turn ${turn}` });
      bubble.dataset.turn = turn;
    }
    if (note) row.append(element("div", "note", note));
    return row;
  }

  showFields(switched) {
    const { writable, secret, look } = this.data;
    const focused = this.part("form").matches(":focus-within");
    this.part("form").hidden = !writable;
    this.field.placeholder = PLACEHOLDERS[look];
    this.field.hidden = Boolean(secret);
    this.password.hidden = !secret;
    if (!switched) return;
    // A half-typed secret must not outlive its question.
    this.password.value = "";
    if (focused) (secret ? this.password : this.field).focus();
  }

  showProgress() {
    const { typing, stream } = this.data;
    for (const [name, text] of [["sending", this.sending?.text], ["stream", stream]]) {
      this.part(`.${name}`).hidden = !text;
      this.part(`.${name} .bubble`).textContent = text ?? "";
    }
    this.part(".typing").hidden = !typing || Boolean(stream);
    this.part(".openers").hidden = this.part("form button").disabled = this.busy;
  }

  reveal(row) {
    const offset = row.getBoundingClientRect().top - this.thread.getBoundingClientRect().top;
    if (offset < 0 || offset > this.thread.clientHeight - 120) this.thread.scrollTop += offset - 24;
  }
}
