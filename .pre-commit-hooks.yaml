- id: colorquant
  name: colorquant
  description: Compress images in place. Those that are compressed already stay as they are.
  entry: colorquant --in-place
  language: python
  files: (?i)\.(a?png|gif|webp|jpe?g|avif|svg)$
  # A file that is named is always worked on, so this repeats the folders that the command does not enter.
  exclude: (^|/)(node_modules|__snapshots__)/
  require_serial: true # one run uses every core
