from ascend_reduce_lint.cli.main import main

if __name__ == "__main__":
    main(prog_name="ascend-reduce-lint")
