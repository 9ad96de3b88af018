# pip install ".[docs]" && mkdocs serve
site_name: Lanewise
strict: true
use_directory_urls: false
theme:
  name: readthedocs
  highlightjs: false
validation:
  absolute_links: warn
  anchors: warn
  omitted_files: warn
  unrecognized_links: warn
# The home page is the README, and the navigation is its tables of guides, reference and internals.
hooks: [tools/manual_hooks.py]
markdown_extensions: [pymdownx.superfences]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            allow_inspection: false
            docstring_style: numpy
            docstring_options: { warn_missing_types: false }
            filters: public
            heading_level: 2
            inherited_members: true
            merge_init_into_class: true
            show_bases: false
            show_root_heading: true
            show_source: false
