// How the search ranks its results. Sphinx only asks whether a page has a word, so all the lessons
// that mention it would tie. A lesson's opening says what it is about, so a mention there counts more.
const OPENINGS = $openings; // by page
var Scorer = {
  title: 15,
  partialTitle: 7,
  term: 5,
  partialTerm: 2,
  score([page, , , , score]) {
    const query = new URLSearchParams(location.search).get("q").trim().toLowerCase();
    const escaped = query.replace(/\W/g, (sign) => "\\" + sign);
    const mentions = OPENINGS[page]?.match(new RegExp("(?<!\\w)" + escaped + "(?!\\w)", "gi")) ?? [];
    return score + 10 * Math.min(mentions.length, 4);
  },
};
