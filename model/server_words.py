"""The words that MySQL, MariaDB and the C library use in their messages. Any other word may be somebody's data."""

SERVER_WORDS = frozenset(
    """
    a able abort aborted aborting about accept accepted access accessed accesses accessible accessing according
    account ack acl acquire acquired acquisition action actions activate active actual add added adding additional
    address addresses adjust adjusting admin advertise aes affect after again against age aggregate aggregated aio
    algorithm algorithms alias all allocate allocating allocation allow allowed already also alter altered altering
    although ambiguous an analyze and angular anode anonymous another any anymore api appears applicable application
    applied applier applies apply applying appropriate archive archiver archiving are argument arguments aria around
    array as assertion assign assignment associated asynchronous at attached attempt attempted attempting attribute
    attributes audit auth authenticate authenticated authenticating authentication authid authorization auto
    autocommit autocommitted autoextend automatic automatically auxiliary available avoid avoided avro aws axis back
    backend background backlog backup bad base based batch be because become been before behavior behind being
    belong belongs better between big bigger bin binary bind binlog bit bitmask bits blob blobs block blocked
    blocking blocks body boolean bootstrap both bound branch broadcasting broken buf buffer bug build builder
    building built bulk busy but by byte bytes ca cache calculation call called calling can canceled cannot
    capability capacity cartesian cascade case cast caught cause caused certificate certificates certification
    certified certifier chance change changed changes changing channel channels char character characters charset
    check checking checkpoint checkpointer checks checksum child choosing chunk ci cipher clause clauses clean
    cleaner cleaning cleanup clear client clients clock clone cloned cloning close closed closing cluster cmk cnf
    code collation collations collect collection column columns combination command comment commit committed common
    communication community compatible compilation compiled complete completed completion comply component
    components compress compressed compressing compression concurrency concurrent condition config configuration
    configure configured configuring conflict conflicting conflicts conjunction connect connected connecting
    connection connections consecutive consensus consider considered consistency consistent constant constraint
    constraints constructor consult consumed consumer contact contain contained containing contains content context
    continue continuing control conversion convert converted converting coordinator copied copy core correct
    correctly corresponding corrupt corrupted corruption cost could couldn count counter counting counts cpu crash
    crashed create created creating creation creator creators credentials critical cross csi current currently
    cursor data database databases datadir datatype date datetime days db dd ddl ddls de deadlock debian debug
    decimal declaration declared decoding decompress decompressed decompressing decompression decreases decrypt
    dedicated default defaults define defined definer definition definitions degrees delay delayed delegates delete
    deleted deleting delimiter denied dependencies dependency dependent deprecated depth derived description
    descriptor desired destination desynced detailed details detect detected detection determine determines
    deterministic device diagnostics dict dictionary did didn died differ different differently difficult digest
    digit dir direct directly directories directory dirs dirty disable disabled disabling disallowed discard
    discarded discarding disconnect disconnected disconnecting discover disk display dist distributed distributing
    distribution diverged division dn do doc documentation does doesn doing domain don done donor donors double
    doublewrite down downgrade driver drop dropped dropping dst due dump dumping duplicate duplicated duplicates
    dupp duration during dynamic dynamically each earlier early edges effect either ek election element elements
    empty enable enabled enabling enclosed encoding encountered encrypt encrypted encryption end ended ending
    endpoint endpoints ends enforce engine engines enough ensure entry enum epoch equal er err errcode errno error
    errors escape establish establishing etc even event events every everywhere evicted exactly examine exceed
    exceeded exceeding exceeds except exception exceptions exchange exec execute executed executing execution exist
    existing exists exit exiting expect expected expiration expire expired explain explicit explicitly expression
    expressions extend extended extension external extra extract extracting extraction factor fail failed failover
    fails failure fallocate family far fast fatal feature federated fetch fetched fetching field fields file
    filename filepath files filter filtering filters find finish finished fips firewall first fix fixed fixing flag
    flags float flow flush flushed flushes flushing follow following font for forbidden force forced forcefully
    forcing foreign form format found frame free freed frm from fsync fts full fulltext fully func function
    functional functions further future ga galera gaps gb general generate generated generating generation
    geographic geojson geometries geometry get gets getting gib gis given global going got gpl grant granted greater
    group grouping groups gtid gtids ha had halted handle handled handler handlers handling handshake happen
    hardware has hash hasn have haven having header heartbeat held help hence here heuristic hidden high higher hint
    hints history hit hmac holding hole homepage host hostname how however http hung hypergraph i ib ibd ibdata ibuf
    id identical identified identifier idle ids if ignore ignored ignoring illegal immediately implementation
    implemented implicit import imported impossible in inappropriate incident include included including
    incompatible incomplete inconsistency inconsistent incorrect increase increasing increment incremental
    independent index indexes indicates infile info information infrastructure init initialization initialize
    initialized initializing initiated injector innodb inout inplace input insecure insensitive insert inserted
    inserts inside install installation installed installing instance instant instantly instead instructed
    instructions insufficient integer integers intended intentionally interface interfaces internal internally
    interrupted intersect intersection interval into invalid invisible invoke invoked invoker invokes involved io
    ioctl ip ipv is isn isolation issue issued issues it item iteration iterations iterator its jobs join joined
    joiner joiners joining json just kb kdf kept key keycache keyring keys kib kill killed killing kms label lack
    lagging language large larger last latch later latest latitude layer ldap lead leader leap least leave leaving
    left len length less level levels lib libcurl libraries library like likely limit limited limits line lines link
    links list listed listen lists load loadable loaded loader loading local locale locally locate location
    locations lock locked locking locks log logged logging logical logically login logs long longer longitude loop
    loops lost low lower lsn machine made magic mai majority make malformed malloc managed management manager
    mandatory manifest manual manually many map mapping mariadb mariadbd mark marked mask master match matched
    matches matching materialized max maximum maxvalue may maybe mb mean meaning means mecab medium member members
    membership memory mentioned merge merged message messages meta metadata method mib might migrating migration min
    minimal minimum mismatch mismatched miss missing mix mixed mixing mmap mode modes modification modified modify
    modifying module monitor more mount move moved moving ms mta mts multi multibyte multihop multiple must mutex my
    myd myi myisam myrocks mysql mysqld mysqlx name named names namespace native ndb ndbcluster ndbinfo necessary
    need needed needs negative neither nested net network never new newly next no node nodeid nodeids non none nor
    normal normally not note notification notify now null nullable num number numbers numeric numerical nx o object
    objects observer observers obtain occupied occurred of off offline offset ok okv old older on once one ones
    ongoing online only oom open opened opening openssl operand operating operation operations opt optimal
    optimization optimizer option optional options or order origin os other out output outside over overflow overrun
    overwrite own owner ownership owns package packet packets page pages pair parallel parameter parameters parent
    parquet parse parser parsing part partial partially partition partitioned partitioning partitions parts password
    passwords past path paths pattern pbkdf peer pending per perform performance performed period permanent
    permissible permission permissions permissive permitted persist persisted persistent pfs phase pid pipe pipeline
    pk place placed platform please plug plugin plugins point pointed points policy polygon pool populating port pos
    position positions positive possible possibly post pre pread preauth preceding precision predicted preferred
    prefix prefixed prepare prepared present preserve preventing prevents previous previously primary print priority
    priv privilege privileges probably problem problems proc procedure procedures proceed process processed
    processes processing processor program progress prohibited projection proper properly property protocol provide
    provided proxy prune public punch purge purged purging put pwrite queries query queue quota random range rc re
    reach reached read readable reader reading reads ready real reason rebuild rebuilding rec receive received
    receiver recent recipient reclaim recommended reconnect reconstructing record records recover recoverable
    recovered recovering recovery recreate recursion recursive recv redo ref refer reference referenced references
    referring refers refused region register registered registering registration registry regular reinit
    reinitialize rejected rejoin related relay relaylog release released releasing reload remaining remote remove
    removed removing rename renamed renaming reorganize repair repaired replace replaced replica replicas replicate
    replicated replication reply report reported reports repositories repository reprinted request requested
    requests require required requirements requires reserve reserved reset resetting resignal resize resized
    resizing resolution resolve resolved resource resources response restart restarted restarting restarts restore
    restored restoring restrictions result resulted resulting resumed resurrected retained retried retries retrieval
    retrieve retrieved retry retrying return returned returns revision revoke revoked revokes rewrite rf rfs right
    rli rocksdb role roles rollback rolled rolling room root rotate rotation route routine row rows rsa rule rules
    run running runs rw s safe same sasl satisfy save saving scalar scan scanned scheduler schema sdi se search sec
    second secondary seconds secs section secure security see seek seems select selected selects self semaphore
    semaphores semi send sending sensitive sent separate separator sequence server servers service services session
    set sets setting settings setup severed shall share shared shifting should show shut shutdown shutting side
    sidno signal signature silently simultaneously since single sinks size sizes skip skipped skipping slave slock
    slot slow small smaller snapshot so socket software some someone sort sorting source sources space spaces
    spatial special specific specification specified specifier specify splice sql sqlstate srid srids srmount srs
    ssl st stable stack stage stale start started starting starts startup stat state statement statements states
    statistics stats status stay step still stmt stop stopped stopping storage store stored storing stream streams
    strict string structure structures struggling sub subpartition subpartitioned subpartitions subqueries subquery
    subscriber succeed successful successfully such suggest sum super supplied support supported supports sure
    switch switched switching symbol symbolic sync synced synchronized syntax sys system systems t table tables
    tablespace tablespaces tail take taken takes target task tc tcp temp temporal temporarily temporary tenancy
    terminated termination terminator text than that thd the their them then thence there therefore these they this
    those though thread threaded threads threshold through time timed timeout timer times timestamp timestamps
    timezones tls tmp to together token too took top topology total tp trace tracked tracking trans transaction
    transactional transactions transformation transition translation transport transports tree trg tried trigger
    triggered triggers trunc truncate truncated truncating trust try trying ttl tuple turn turning twice two type
    types ubuntu udf unable unambiguous unauthenticated unavailable unblock unblocked uncommitted uncompress
    uncompressed undefined under underlying understand undo unexpected unexpectedly unhandled uninitialized
    uninstall uninstalled union unique unit unix unknown unless unload unloaded unreachable unregister unregistering
    unregistration unsafe unsigned unsupported until unusable unused up updatable update updated updates updating
    upgrade upgraded upgrading upon upper upstream uring urn usage use used user username users uses using usually
    utc utf uuid valid validate validating validation value valued values var variable variables vector verification
    verify version versioned versioning very via view violates virtual visible wait waited waiting want warning
    warnings was wasn watchdog way we well were what when where whether which while whole wide width will window
    windows with within without won work worker workers working would writable write writer writes writing written
    wrong wsrep x xa xaer xenix xid year yet you your zero zlib zone zstd
    """.split()  # noqa: SIM905
)
