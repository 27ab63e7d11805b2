# Writes the demo's two files from the Bioconductor package multtest (Debian: r-bioc-multtest).
data(golub, package = "multtest")
samples <- sprintf("s%02d", seq_len(ncol(golub)))
colnames(golub) <- samples
save_tsv <- function(table, to) write.table(table, to, sep = "\t", quote = FALSE, row.names = FALSE)
save_tsv(data.frame(feature = golub.gnames[, 3], golub), gzfile("golub_expression.tsv.gz"))
save_tsv(data.frame(sample = samples, label = c("ALL", "AML")[golub.cl + 1]), "golub_samples.tsv")
