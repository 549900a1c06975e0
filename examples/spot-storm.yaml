# Two rough hours for a pool on spot nodes.
#   rollcall simulate examples/spot-storm.yaml --html storm.html
config:
  pools:
    linux: { minRunners: 6, maxRunners: 20, rerunInterrupted: true }
duration: 2h
world: { nodeStart: 30s, podStart: 15s } # a new node, and an image to pull

events:
  # The pool warms up. A trickle of jobs goes to its spares, which are replaced.
  - { at: 4m, every: 4m, until: 108m, jobs: { count: 1, labels: [linux], runs: 3m } }

  # A wave of jobs takes the pool to its maximum, and the rest queue.
  - { at: 10m, every: 2m, until: 14m, jobs: { count: 12, labels: [linux], runs: 6m } }

  # EC2 takes nodes back, four at a time. Their spares are withdrawn and replaced, and lost jobs are re-run.
  - { at: 35m, jobs: { count: 3, labels: [linux], runs: 4m, oneRun: true, branch: release } }
  - { at: 36m, every: 5m, until: 56m, interrupt: { pool: linux, how: spot, count: 4 } }

  # The image's tag is deleted, and later pushed again. The pool pauses, probes, and resumes with nobody's help.
  - { at: 70m, for: 20m, break: { pool: linux, how: bad-image } }
  - { at: 71m, jobs: { count: 5, labels: [linux], runs: 5m } }

expect:
  jobs.failed: 0
  jobs.unfinished: 0
  pools.linux.interruptions: { min: 10 }
  pools.linux.pausedSeconds: { min: 60 }
  pools.linux.paused: false
  pools.linux.idle: 6
  startedAfterWarning: 0
  killedBusy: 0
  leaked: 0
