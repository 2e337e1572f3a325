"""`seconder eval`: scores a model on cases, through real turns on a throwaway database."""
