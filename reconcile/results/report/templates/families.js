// Only one page of rows is in the document, so a whole genome opens at once.
const PAGE = 20;
const element = (id) => document.getElementById(id);
const rows = JSON.parse(element("rows").textContent);
const words = new Map(rows.map((row) => [row, row.filter((cell) => typeof cell === "string").join(" ").toLowerCase()]));
const headings = [...document.querySelectorAll("#families th")];
let first = 0;

function format(cell, digits) {
  if (typeof cell === "string") return cell;
  return digits ? cell.toFixed(digits) : cell.toPrecision(3);
}

function show(start) {
  const wanted = element("search").value.toLowerCase().split(/\s+/);
  const found = rows.filter((row) => wanted.every((word) => words.get(row).includes(word)));
  const page = found.slice(start, start + PAGE);
  const body = document.querySelector("#families tbody");
  body.replaceChildren();
  for (const row of page) {
    const line = body.insertRow();
    row.forEach((cell, column) => {
      line.insertCell().textContent = format(cell, headings[column].dataset.digits);
    });
  }
  first = start;
  element("shown").textContent = page.length
    ? `${start + 1} to ${start + page.length} of ${found.length.toLocaleString("en")}`
    : "No family matches";
  element("back").disabled = start === 0;
  element("next").disabled = start + PAGE >= found.length;
}

headings.forEach((heading, column) => {
  heading.onclick = () => {
    const sign = heading.ariaSort === "descending" ? 1 : -1;
    for (const other of headings) other.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
    // Empty cells go last, either way.
    rows.sort(({ [column]: a }, { [column]: b }) => (a === "") - (b === "") || sign * ((a > b) - (a < b)));
    show(0);
  };
});
element("search").oninput = () => show(0);
element("back").onclick = () => show(first - PAGE);
element("next").onclick = () => show(first + PAGE);
show(0);
