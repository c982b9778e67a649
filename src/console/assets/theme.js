// Light or dark: the system's choice, until the user makes one.

const SETTING = "baton.theme";
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const root = document.documentElement;

root.dataset.theme = localStorage.getItem(SETTING) ?? "system";

/** Switching back to what the system has follows the system again. */
export function toggleTheme() {
  const system = systemIsDark.matches ? "dark" : "light";
  const shown = root.dataset.theme === "system" ? system : root.dataset.theme;
  const next = shown === "dark" ? "light" : "dark";
  root.dataset.theme = next === system ? "system" : next;
  localStorage.setItem(SETTING, root.dataset.theme);
}
