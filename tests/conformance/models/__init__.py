"""Small `nn.Module`s of many kinds, and what a user does with each."""
