
// An exported file: the player, and the sheets that its tabs open.

const player = new Player(document.querySelector("main"));
const all = (selector) => [...document.querySelectorAll(selector)];

function openTab(name) {
  for (const tab of all("[data-tab]")) tab.ariaCurrent = String(tab.dataset.tab === name);
  for (const sheet of all(".sheet")) sheet.hidden = sheet.id !== name;
  const routes = all(".sheet:not([hidden]) [data-route]").map(({ dataset }) => [dataset.route, [dataset.state]]);
  const failures = JSON.parse(document.getElementById(name)?.dataset.failures ?? "null");
  player.survey(name ? { proof: routes.length ? Object.fromEntries(routes) : null, failures } : null);
}

for (const list of all("#coverage")) {
  list.onpointerover = ({ target }) => target.closest("[data-step]") && player.look(target.closest("[data-step]").dataset.step);
  list.addEventListener("focusin", list.onpointerover);
  list.onpointerleave = () => player.show(true);
}

document.onclick = ({ target, detail }) => {
  const button = target.closest("nav button, .sheet button");
  if (!button) return;
  if (detail) button.blur();
  const { tab, walk, route, download, theme } = button.dataset;
  if (tab !== undefined) openTab(tab);
  if (walk || route) openTab("");
  if (walk) player.open(walk);
  if (route) player.find(route);
  if (download) player.download(player.deck.title, download);
  if (theme !== undefined) {
    const { style } = document.documentElement;
    const dark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    style.colorScheme = dark ? "light" : "dark";
  }
};

player.update({ data: { deck: JSON.parse(document.getElementById("deck").textContent) } });
openTab(all("[data-tab]")[0].dataset.tab);
