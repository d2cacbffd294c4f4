title: Causal Recommendation
author: the prsn contributors
exclude_patterns: [".*", "build", "dist", "node_modules", "out"]

execute:
  execute_notebooks: cache  # book/_ext/outputs.py fills the cache from notebooks/

bibtex_bibfiles: [book/refs.bib]

# The repository's address is not set here: see book/reference/running.md.
sphinx:
  recursive_update: true
  extra_extensions: [sphinx.ext.autodoc, sphinx.ext.napoleon]
  local_extensions: {outputs: book/_ext, publish: book/_ext, fold: book/_ext, glossary: book/_ext}
  config:
    include_patterns: ["book/**.md"]
    language: en
    smartquotes_action: qe  # keeps the two hyphens of an option
    bibtex_reference_style: author_year
    bibtex_default_style: plain
    math_numfig: false  # equations count from 1 on each page, as in the notebooks
    myst_heading_anchors: 3
    nb_render_markdown_format: myst
    mathjax_path: https://cdn.jsdelivr.net/npm/mathjax@4/tex-chtml.js  # version 4 breaks long lines
    mathjax3_config:
      output: {displayOverflow: linebreak, linebreaks: {inline: true}}
      options: {menuOptions: {settings: {enrich: false, assistiveMml: true}}}
    autodoc_member_order: bysource
    autodoc_typehints: none  # expanded array types bury the names
    autodoc_preserve_defaults: true
    html_context: {default_mode: auto}
    html_show_copyright: false
    html_static_path: [book/_static]
    html_css_files: [book.css]
    html_js_files: [book.js]
    html_search_scorer: book/_ext/scorer.js
    html_theme_options:
      navbar_persistent: []  # or the phone menu is dead and search shows twice
