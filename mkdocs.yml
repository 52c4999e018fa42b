site_name: tslm
theme: readthedocs
use_directory_urls: false
nav:
  - Start: index.md
  - Which model: models.md
  - Formulas: formulas.md
  - Your own data: data.md
  - Choosing and judging: judging.md
  - ARIMA errors: arima.md
  - What drives a forecast: drivers.md
  - Intervals that hold, and sums: intervals.md
  - A retail job: retail.md
  - The statistics: statistics.md
  - Porting from R: porting.md
  - Large data and limits: scale.md
  - Performance: performance.md
  - The file format: file-format.md
  - API reference: api.md
  - Contributing: contributing.md
validation:
  anchors: warn
markdown_extensions: [tables, fenced_code]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            filters: ["!^_"]
