format: jb-book
root: book/index
parts:
  - caption: "The method"
    chapters:
      - file: book/problem
      - file: book/identification
      - file: book/data
      - file: book/simulation
      - file: book/estimation
      - file: book/cost
      - file: book/greedy
  - caption: "The experiments"
    chapters:
      - file: book/replay
      - file: book/rq1
      - file: book/rq2
      - file: book/rq3
      - file: book/rq4
      - file: book/replicates
  - caption: "Beyond the paper"
    chapters:
      - file: book/own-method
      - file: book/bayes
      - file: book/optimal
      - file: book/stress
      - file: book/hops
      - file: book/rounds
      - file: book/campaigns
  - caption: "Real logs"
    chapters:
      - file: book/spillover
      - file: book/own-logs
      - file: book/real-data
  - caption: "A second paper: DCCF"
    chapters:
      - file: book/front-door
      - file: book/dccf
      - file: book/dccf-experiments
  - caption: "Reference"
    chapters:
      - file: book/reference/glossary
      - file: book/reference/notation
      - file: book/reference/api
      - file: book/reference/commands
      - file: book/reference/formats
      - file: book/reference/own-files
      - file: book/reference/rank-files
      - file: book/reference/running
      - file: book/reference/credits
      - file: book/reference/performance
      - file: book/reference/ethics
      - file: book/reference/contributing
      - file: book/reference/bibliography
