#!/bin/sh
# Two panels and two studies across cohorts, straight from the files.
#
#     sh examples/panels_and_cohorts.sh FOLDER
#
# FOLDER has covid_olink (Feyaerts et al. 2022), labor_somascan (Stelzer et al. 2021), hapmap_counts
# (Pickrell et al. 2010; Montgomery et al. 2010) and breast_three_cohorts (Yasrebi et al. 2009),
# each with expression.tsv.gz and samples.tsv. They do not ship with jsig.
set -eu
on() {
  command=$1 folder=$DATA/$2
  shift 2
  jsig "$command" "$folder/expression.tsv.gz" --samples "$folder/samples.tsv" "$@"
}
DATA=$1

on panel covid_olink --positive severe --metric auc
on panel labor_somascan --value value --group subject --keep split=train --out labor.jsig
jsig evaluate labor.jsig "$DATA/labor_somascan/expression.tsv.gz" \
  --samples "$DATA/labor_somascan/samples.tsv" --value value --group subject --keep split=test
on validate hapmap_counts --cohort cohort --learner lasso --learner gene-pairs
on validate breast_three_cohorts --time time --event event --cohort cohort \
  --learner ridge --learner compound --learner gene-pairs
