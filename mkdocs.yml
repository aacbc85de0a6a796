site_name: graphgoblin
site_dir: build/site
use_directory_urls: false # So that the site also opens from the disk.
strict: true

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - Your data:
      - inputs.md
      - columns.md
      - tables.md
  - Your answers:
      - outputs.md
      - forecasts.md
      - links.md
      - trust.md
      - explanations.md
      - report.md
      - models.md
  - Large jobs:
      - scale.md
      - cluster.md
  - Reference:
      - api.md
  - How it works:
      - auto.md
      - operators.md
      - range.md
      - architecture.md
  - The paper:
      - goblin.md
      - rivals.md
      - paper.md
  - Benchmarks:
      - bench.md
      - speed.md

exclude_docs: |
  *.py
  __pycache__/

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: readthedocs
  highlightjs: false # It would be fetched from another site.
extra_css: [site/style.css]
hooks: [docs/site/readme.py]

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            extensions: [docs/site/keywords.py]
            heading_level: 3
            members_order: source
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false
