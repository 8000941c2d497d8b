rule_files: [../../docs/dbtop-alerts.yml]
evaluation_interval: 30s
tests:
  - interval: 1m
    input_series:
      - {series: 'dbtop_finding_severity{cause="row_lock", severity="stalled"}', values: 0 0 0 1+0x20}
      - {series: 'dbtop_finding_severity{cause="full_scan", severity="slow"}', values: 1+0x20}
      - {series: 'dbtop_warning{cause="purge_held"}', values: 1+0x20}
      - {series: dbtop_hiccup_seconds, values: 0 0 0 3+0x20}
      - {series: dbtop_replication_lag_seconds, values: 0+30x20}
      - {series: dbtop_replication_delay_seconds, values: 0+0x20}
      - {series: 'dbtop_replication_lag_seconds{instance="delayed"}', values: 3600+0x20}
      - {series: 'dbtop_replication_delay_seconds{instance="delayed"}', values: 3600+0x20}
      - {series: dbtop_last_tick_timestamp_seconds, values: 0+60x20}
      - {series: dbtop_recording_last_write_timestamp_seconds, values: 0 60 120+0x20}
    alert_rule_test:
      - {eval_time: 2m, alertname: DatabaseStalled}
      - {eval_time: 2m, alertname: DatabaseSlow}
      - {eval_time: 2m, alertname: DatabaseTroubleAhead}
      - {eval_time: 2m, alertname: DatabaseHiccups}
      - {eval_time: 2m, alertname: DatabaseReplicaBehind}
      - {eval_time: 2m, alertname: DbtopNotRecording}
      - eval_time: 4m
        alertname: DatabaseStalled
        exp_alerts:
          - exp_labels: {cause: row_lock, severity: stalled, priority: page}
            exp_annotations: {summary: "Clients are stalled: row_lock"}
      - eval_time: 10m
        alertname: DatabaseSlow
        exp_alerts:
          - exp_labels: {cause: full_scan, severity: slow, priority: ticket}
            exp_annotations: {summary: "Clients are served slowly: full_scan"}
      - eval_time: 10m
        alertname: DatabaseTroubleAhead
        exp_alerts:
          - {exp_labels: {cause: purge_held, priority: ticket}, exp_annotations: {summary: "Trouble ahead: purge_held"}}
      - eval_time: 10m
        alertname: DatabaseHiccups
        exp_alerts:
          - exp_labels: {priority: ticket}
            exp_annotations: {summary: Brief stalls hold clients for over a second a minute}
      - eval_time: 10m
        alertname: DatabaseReplicaBehind
        exp_alerts:
          - {exp_labels: {priority: ticket}, exp_annotations: {summary: "The replica is over a minute behind, beyond its set delay"}}
      - eval_time: 10m
        alertname: DbtopNotRecording
        exp_alerts:
          - {exp_labels: {priority: ticket}, exp_annotations: {summary: dbtop has written no tick for two minutes}}
