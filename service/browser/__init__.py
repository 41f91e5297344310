"""The job browser and the API's reference: pages made on the server, that load nothing else."""
