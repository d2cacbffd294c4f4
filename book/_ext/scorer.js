// Sphinx's weights for search results, with an entry of the glossary ahead of all else.
var Scorer = {
  score: ([page, , anchor, , score]) => score + (page.endsWith("glossary") && anchor ? 100 : 0),
  objNameMatch: 11,
  objPartialMatch: 6,
  objPrio: { 0: 15, 1: 5, 2: -5 },
  objPrioDefault: 0,
  title: 15,
  partialTitle: 7,
  term: 5,
  partialTerm: 2,
};
