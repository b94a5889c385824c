// A page that was sent alone keeps no link to the files that lay beside it. From a disk, a style
// sheet is the one kind of file whose presence a page may test.
function unlinkWithout(sheet, links) {
  const onerror = () => {
    for (const link of document.querySelectorAll(links)) {
      link.removeAttribute("href");
      (link.closest(".file, .history") ?? {}).hidden = true;
    }
  };
  document.head.append(Object.assign(document.createElement("link"), {rel: "stylesheet", href: sheet, onerror}));
}
const outward = "a[href]:not([href^='#'])";
