"""Generate the `.abstract` files, which say what each folder is about. No language model is used."""
