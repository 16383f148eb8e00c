name: crm
catalog: crm
schema: gold
configuration:
  uploads: /Volumes/crm/uploads
paths:
  /Volumes/crm/uploads: data
advice:
  silence:
    bronze-provenance: bronze.*  # each upload is one named file, and silver adds the load time
    silver-unchecked: silver.data_dictionary  # it only describes the other tables
