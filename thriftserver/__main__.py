from thriftserver.cli import main

main(prog_name="firesteel")
