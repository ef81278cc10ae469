# A whole OrthoFinder analysis on a SLURM cluster:
#   reconcile check cluster.yaml
#   bash "$(reconcile slurm cluster.yaml --array 64)"
species_tree: Results_Jan01/Species_Tree/SpeciesTree_rooted_node_labels.txt
alignments: Results_Jan01/MultipleSequenceAlignments/
species_in_name: start  # OrthoFinder puts the species before each gene's name
output: results/

# Families outside these limits are skipped, and the rates allow for their absence.
observed: {min_genes: 4, min_species: 1, max_genes: 2000}
missing: missing.tsv  # species, and the fraction of its genes that the annotation lacks (BUSCO gives one)

time_limit: 23h  # stop, resumable, before the queue's limit
slurm:
  partition: compute
  account: my-lab
  setup:  # each job runs these first
    - module load openmpi
    - source ~/venvs/reconcile/bin/activate
