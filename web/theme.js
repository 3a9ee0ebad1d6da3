// Light or dark: the system's choice, unless the user picked the other.

const STORAGE_KEY = "theme";
const system = () => (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");

export function applyTheme() {
  document.documentElement.style.colorScheme = localStorage.getItem(STORAGE_KEY) ?? "";
}

export function toggleTheme() {
  const other = (localStorage.getItem(STORAGE_KEY) ?? system()) === "dark" ? "light" : "dark";
  if (other === system()) localStorage.removeItem(STORAGE_KEY);
  else localStorage.setItem(STORAGE_KEY, other);
  applyTheme();
}
