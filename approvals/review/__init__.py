"""What a person sees of a proposal: its evidence, the news since, and what they may do with it."""
