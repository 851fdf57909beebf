"""The tables of votes and standings, and reading them. Other domains use only this package."""
