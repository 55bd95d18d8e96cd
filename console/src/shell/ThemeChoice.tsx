const KEY = 'legation.theme';

function apply(theme: string): void {
  document.documentElement.dataset.theme = theme;
}

apply(localStorage.getItem(KEY) ?? 'system');

export function ThemeChoice() {
  return (
    <label>
      Theme
      <select
        defaultValue={document.documentElement.dataset.theme}
        onChange={({ target: { value } }) => {
          localStorage.setItem(KEY, value);
          apply(value);
        }}
      >
        <option value="system">System</option>
        <option value="light">Light</option>
        <option value="dark">Dark</option>
      </select>
    </label>
  );
}
