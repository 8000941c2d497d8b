# Example alerts on what `dbtop record --metrics FILE.prom` writes. Adjust the times to your scrape interval.
groups:
  - name: dbtop
    rules:
      - alert: DatabaseStalled
        expr: dbtop_finding_severity{severity="stalled"} == 1
        for: 30s
        labels: {priority: page}
        annotations: {summary: "Clients are stalled: {{ $labels.cause }}"}
      - alert: DatabaseSlow
        expr: dbtop_finding_severity{severity="slow"} == 1
        for: 5m
        labels: {priority: ticket}
        annotations: {summary: "Clients are served slowly: {{ $labels.cause }}"}
      - alert: DatabaseTroubleAhead
        expr: dbtop_warning == 1
        for: 5m
        labels: {priority: ticket}
        annotations: {summary: "Trouble ahead: {{ $labels.cause }}"}
      - alert: DatabaseHiccups
        expr: avg_over_time(dbtop_hiccup_seconds[10m]) > 1
        labels: {priority: ticket}
        annotations: {summary: "Brief stalls hold clients for over a second a minute"}
      - alert: DatabaseReplicaBehind
        expr: dbtop_replication_lag_seconds - dbtop_replication_delay_seconds > 60
        for: 5m
        labels: {priority: ticket}
        annotations: {summary: "The replica is over a minute behind, beyond its set delay"}
      # The file stays when the recorder stops, and so would its last verdict. A full or hung disk also ends the writing.
      - alert: DbtopNotRecording
        expr: time() - dbtop_recording_last_write_timestamp_seconds > 120
        for: 1m
        labels: {priority: ticket}
        annotations: {summary: "dbtop has written no tick for two minutes"}
