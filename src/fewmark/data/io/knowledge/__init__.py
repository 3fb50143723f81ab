"""What is known about features before a study: their genes, gene sets, miRNA targets, and lists of ids."""

from fewmark.data.io.knowledge.annotation import Annotation, read_annotation, read_targets
from fewmark.data.io.knowledge.gene_sets import GeneSets, read_gene_sets
from fewmark.data.io.knowledge.id_lists import read_ids

__all__ = ["Annotation", "GeneSets", "read_annotation", "read_gene_sets", "read_ids", "read_targets"]
