for (const figure of document.querySelectorAll("#trend figure")) {
  const chart = figure.querySelector("svg"), caption = figure.querySelector("figcaption");
  const dots = [...figure.querySelectorAll(".dots a")];
  let byFinger = false;

  function read(dot) {
    for (const each of dots) each.classList.toggle("read", each === dot);
    caption.textContent = dot.textContent;
    if (byFinger && dot.hasAttribute("href")) {
      const link = Object.assign(document.createElement("a"), {href: dot.getAttribute("href"), text: "open this run"});
      caption.append(" · ", link);
    }
  }

  // A finger is wider than a dot and cannot hover, so a tap reads the nearest one and opens nothing.
  chart.addEventListener("pointerdown", event => {
    byFinger = event.pointerType !== "mouse";
    const distance = dot => {
      const {x, width} = dot.getBoundingClientRect();
      return Math.abs(x + width / 2 - event.clientX);
    };
    if (byFinger) read(dots.reduce((a, b) => distance(b) < distance(a) ? b : a));
  });
  chart.addEventListener("click", event => { if (byFinger) event.preventDefault(); });
  for (const type of ["pointerover", "focusin"]) chart.addEventListener(type, event => {
    if (event.target.closest("a") && !byFinger) read(event.target.closest("a"));
  });
  read(dots.at(-1));
}
