# A few hundred families on one computer:
#   reconcile check laptop.yaml
#   reconcile run laptop.yaml --workers 4
# Paths start from this file's folder. docs/study-file.md lists every key.
species_tree: species.nwk  # rooted; lengths in any unit, or none
alignments: alignments/  # one family a file
mapping: mapping.tsv  # gene and species; leave it out if gene names hold their species' name
output: results/
fdr: 0.05  # the share of ortholog calls that may be false
