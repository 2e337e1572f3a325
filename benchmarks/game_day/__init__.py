"""A game day: real faults on real servers, met by a Seconder that knows them only as its docs say."""
