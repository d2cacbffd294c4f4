// Let wide tables and figures scroll sideways, at a size that can be read, and mark those that do.
addEventListener("load", () => {
  const mark = new ResizeObserver((entries) => {
    for (const { target } of entries) {
      const scrolls = target.scrollWidth > target.clientWidth + 1;
      target.classList.toggle("scrolls", scrolls);
      target.tabIndex = scrolls ? 0 : -1;
    }
  });
  for (const cell of document.querySelectorAll("article tbody :is(td, th)")) {
    const length = cell.textContent.trim().length;
    if (length < 20) cell.style.whiteSpace = "nowrap"; // a name, or a number and its interval
    else cell.style.minWidth = `${Math.min(10, length / 3)}em`;
  }
  for (const content of document.querySelectorAll("article table, article img")) {
    const least = Math.min(0.7 * content.naturalWidth, 680); // the column on a desktop is wider
    if (content.naturalWidth > 680) content.style.minWidth = `${least}px`;
    const box = document.createElement("div");
    box.className = "wide";
    content.replaceWith(box);
    box.append(content);
    mark.observe(box);
  }
});
