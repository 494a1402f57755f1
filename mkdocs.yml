site_name: graphprobe
site_dir: build/site
strict: true
theme: readthedocs
extra_css: [site.css]
validation:
  omitted_files: warn
  anchors: warn
markdown_extensions:
  - toc: {permalink: true}
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_style: numpy
            show_root_heading: true
            show_source: false
            show_signature_annotations: false
            heading_level: 3
            filters: ["!^_"]
nav:
  - index.md
  - Guide:
      - guide/will-it-help.md
      - guide/which-edges.md
      - guide/own-model.md
      - guide/recommending.md
      - guide/papers.md
      - guide/multi-label.md
      - guide/large-graphs.md
  - Methods:
      - forecast.md
      - score.md
      - labels.md
      - features.md
      - trees.md
      - links.md
      - models.md
      - neural.md
      - multilabel.md
  - Reference:
      - input.md
      - inspect.md
      - report.md
      - scale.md
      - commands.md
      - api.md
      - glossary.md
      - figures.md
      - architecture.md
