#!/usr/bin/env bash
# A prognostic signature of breast cancer, from the files to every table and figure of a paper.
#
#     examples/for_a_referee.sh FOLDER [OUT]
#
# FOLDER holds expression.tsv.gz and samples.tsv of three cohorts (GEO's GSE3143, GSE1992 and
# GSE4335), with the columns time, event, cohort, age, er, node and grade. proliferation.tsv is the
# mean of those four of Paik et al.'s (2004) five proliferation genes that all three measured.
set -euo pipefail
here=$(dirname "$0") out=${2:-referee}
data=("$1/expression.tsv.gz" --samples "$1/samples.tsv" --time time --event event --cohort cohort)
mkdir -p "$out"

echo "== Each cohort held out in turn: its own figures, and the pooled ones"
jsig validate "${data[@]}" --learner compound --horizon 36 --no-curves \
    --report "$out/cohorts.html" --figures "$out/cohorts"

echo "== A signature from one cohort, and a published one"
jsig train "${data[@]}" --keep cohort=duke --learner compound --out "$out/duke.jsig"
jsig import "$here/proliferation.tsv" --outcome survival --scale z-score --out "$out/paik.jsig"

echo "== Both on the other two cohorts"
jsig evaluate "$out/duke.jsig" "${data[@]}" --keep cohort=unc --keep cohort=norway --horizon 36 \
    --covariate age --covariate er --covariate node --covariate grade \
    --against "$out/paik.jsig" --random-signatures 1000 --width 0.1 --width slope=0.4 \
    --report "$out/external.html" --figures "$out/external"

echo "== The published one gets a baseline survival in one cohort, and is judged in another"
jsig evaluate "$out/paik.jsig" "${data[@]}" --keep cohort=norway --recalibrate "$out/norway.jsig"
jsig show "$out/norway.jsig" --weights "$out/norway.tsv"
jsig evaluate "$out/norway.jsig" "${data[@]}" --keep cohort=unc --horizon 36
