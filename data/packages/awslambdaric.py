# after awslambdaric.__main__ in awslambdaric 1 to 99
# The client imports the handler from the task's folder. On Lambda only /tmp can be written.
def main(args):
    import os

    # Its own import of this is guarded, but it cannot work without.
    import runtime_client

    _host.make_read_only()
    sys.path.insert(0, os.environ.get("LAMBDA_TASK_ROOT", os.getcwd()))
    module, _, name = args[1].rpartition(".")
    _host.application(f"{module.replace('/', '.')}:{name}", f"Handler '{name}' missing on module '{module}'")


if __name__ == "__main__":
    main(sys.argv)
