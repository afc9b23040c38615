format: jb-book
root: book/index
parts:
  - caption: I. Log-loss
    numbered: 1
    chapters:
      - file: book/1-log-loss/01-likelihood
      - file: book/1-log-loss/02-entropy
      - file: book/1-log-loss/03-gradient
      - file: book/1-log-loss/04-multiclass
  - caption: II. Alternative losses
    numbered: 1
    chapters:
      - file: book/2-alternatives/05-margins
      - file: book/2-alternatives/06-tails
  - caption: III. Proper scoring rules
    numbered: 1
    chapters:
      - file: book/3-proper/07-honest-forecasts
      - file: book/3-proper/08-weight-function
  - caption: IV. Imbalance
    numbered: 1
    chapters:
      - file: book/4-imbalance/09-class-weights
      - file: book/4-imbalance/10-resampling
  - caption: V. Focal loss
    numbered: 1
    chapters:
      - file: book/5-focal/11-focal-loss
      - file: book/5-focal/12-boosters
      - file: book/5-focal/13-contest
  - caption: VI. Calibration
    numbered: 1
    chapters:
      - file: book/6-calibration/14-measuring
      - file: book/6-calibration/15-repairing
  - caption: VII. In practice
    numbered: 1
    chapters:
      - file: book/7-practice/16-decisions
      - file: book/7-practice/17-case-study
  - caption: Reference
    chapters:
      - file: book/reference/losses
      - file: book/reference/wrong-claims
      - file: book/reference/notation
      - file: book/reference/api
      - file: book/reference/shipping
      - file: book/reference/dask
      - file: book/reference/performance
      - file: book/reference/teaching
      - file: book/reference/bibliography
