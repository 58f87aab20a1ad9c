"""`tools/accuracy locks`: the wheels that hostfit takes from a project, against its real installer's."""
