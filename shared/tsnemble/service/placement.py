"""New rows on a job's map. This loads the data and the kernels: call it in `Children`."""

from pathlib import Path

from tsnemble.csv_export import write_csv
from tsnemble.errors import ConflictError, NotFoundError
from tsnemble.service.datasets import Upload
from tsnemble.service.exports import Format, finished_result, write_json
from tsnemble.service.ingestion import ReceivedFile
from tsnemble.service.settings import Settings
from tsnemble.service.stored_job import StoredJob


def write_placed(
    job: StoredJob, target: Path, settings: Settings, file: ReceivedFile, format: Format
) -> None:
    from tsnemble.numerics.threads import open_threads
    from tsnemble.placing import place
    from tsnemble.readers.read import read_dataset

    result = finished_result(job)
    try:
        upload = Upload(job.store, job.record.dataset)
    except NotFoundError:
        raise ConflictError("Placing needs the job's dataset, which has been deleted.") from None
    schema, limits = upload.schema, settings.file_limits
    new = read_dataset(file.path, file.options, name=file.name, limits=limits, fitted=schema)
    with open_threads(1) as threads:  # the server's cores are its jobs'
        placed = place(result, upload.features, schema, new, threads)
    if format == "csv":
        write_csv(placed, target)
    else:
        write_json(
            {"columns": placed.astype(object).where(placed.notna(), None).to_dict("list")}, target
        )
