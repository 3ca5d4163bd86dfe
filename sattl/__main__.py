from sattl.cli import main

main(prog_name="sattl")
